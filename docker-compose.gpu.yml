# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
# The host needs the NVIDIA Container Toolkit. For a card older than 2018's, set CITYSAFE_TORCH_BUILD=cu126.
services:
  gpu-worker:
    build:
      args: {TORCH_BUILD: "${CITYSAFE_TORCH_BUILD:-}"}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
