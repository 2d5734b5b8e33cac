import pytest
from ascend_precision.core.text import decode

SOURCE = "// 搬入一块数据\r\nDataCopy(x, xGm, n);\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    assert decode(SOURCE.encode(encoding)) == SOURCE


def test_bytes_of_no_encoding_still_give_their_ascii():
    assert decode(b"ok \xff\xff\x80 done").split()[::2] == ["ok", "done"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_empty_file_is_read_without_a_warning(encoding, caplog):
    assert decode("".encode(encoding)) == ""
    assert caplog.records == []
