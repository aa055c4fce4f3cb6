import io
import os

from django.conf import settings
from django.test import RequestFactory


def test_the_largest_batch_of_files_arrives_whole_and_takes_one_descriptor():
    contents = [b"%0300d" % number for number in range(settings.DATA_UPLOAD_MAX_NUMBER_FILES)]
    request = RequestFactory().post("/", {"image": [io.BytesIO(content) for content in contents]})
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    received = request.FILES.getlist("image")
    assert len(os.listdir("/dev/fd")) <= before + 1  # noqa: PTH208
    assert [file.read() for file in received] == contents
    request.close()
