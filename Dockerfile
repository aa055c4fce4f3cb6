FROM python:3.11-slim

# osmium's wheel needs libexpat, and does not bring it.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -r /var/lib/apt/lists/* \
    && useradd --create-home citysafe \
    && install --directory --owner citysafe --mode 700 /data

# The build of torch: "cpu", which is several GB smaller; "cu126" for older NVIDIA cards; or empty for PyPI's.
ARG TORCH_BUILD=""

# Dependencies come before the source, so that a change of code does not download them again.
WORKDIR /source
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt \
        ${TORCH_BUILD:+--extra-index-url https://download.pytorch.org/whl/$TORCH_BUILD} \
        "$(grep '^torch==' constraints.txt)${TORCH_BUILD:++$TORCH_BUILD}"

COPY . .
RUN pip install --no-cache-dir --no-deps . && rm -r /source

USER citysafe
WORKDIR /
ENV CITYSAFE_DATA_DIR=/data HF_HOME=/data/cache/huggingface NUMBA_CACHE_DIR=/data/cache/numba
VOLUME /data
EXPOSE 8000
CMD ["citysafe", "serve", "--host", "0.0.0.0", "--port", "8000"]
