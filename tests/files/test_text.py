import codecs
import random

import pytest

from engine.errors import InputError
from engine.files.text import decode, read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *[(encoding, "Café 退款 😀") for encoding in UNICODE],
        ("cp1252", "Don’t exceed €5 – “ever”"),
        ("cp1252", "naïve résumé £5"),
        ("cp1252", "Añadir validación"),
        ("latin-1", "Größe"),
        ("cp1250", "Zwrot nie może przekroczyć zapłaconej kwoty"),
        ("cp1251", "Исправить баг"),
        ("gbk", "退款金额不得超过已支付的金额。"),
        ("gbk", "修复 bug"),
        ("big5", "修復錯誤"),
        ("shift_jis", "バグを修正"),
        ("euc_kr", "버그 수정"),
    ],
)
def test_text_reads_the_same_in_any_encoding_and_with_any_line_end(tmp_path, encoding, words):
    text = f"goal: {words}\n\nverify: make test\n"
    for line_end in ("\n", "\r\n", "\r"):
        (tmp_path / "f").write_bytes(text.replace("\n", line_end).encode(encoding))
        assert read_text(tmp_path / "f") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00", "not text"),
        ("退款金额不得超过".encode()[:-1], "Save it as UTF-8"),
        ("退款金额 ".encode() + b"caf\xe9 au lait", "Save it as UTF-8"),
        (b"a\nb\nc\n\0a\nb\nc\n\0a\n", "not text"),
        (b"x" * 2049, "over the limit of 2 KiB"),
    ],
    ids=["binary", "damaged", "mixed", "stray zeros", "large"],
)
def test_what_cannot_be_read_is_refused(tmp_path, data, cause):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "f", 2048)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# coding: iso-8859-2\nś = 1\n", "iso-8859-2"),
        ("GIF89a is a format, and +AGE- is no escape\n", "ascii"),
        ("x = 1\n" * 50_000 + "# Сумма возврата не может превышать сумму оплаты\n", "koi8-r"),
    ],
    ids=["declared", "looks like something else", "late"],
)
def test_a_source_file_is_decoded(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_bytes_in_no_known_encoding_are_written_back_unchanged():
    chance = random.Random(1)
    for mark in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_BE) * 10:
        data = mark + bytes(chance.choices([10, 13, *range(32, 256)], k=chance.randrange(40)))
        assert decode(data).spliced(0, 0, "") == data


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="a folder"):
        read_text(tmp_path)
