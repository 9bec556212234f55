"""Decoding text in the requested encoding, although Spark supports only a few."""

import codecs
from contextlib import suppress
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.error_messages import ENCODING_HINT

BYTE_ORDER_MARK = "\ufeff"
REPLACEMENT_CHARACTER = "\ufffd"
_SPARK_NAME_BY_CODEC = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
}


@dataclass(frozen=True)
class Charset:
    """An encoding that Spark decodes as `spark_name`. A code page is decoded as Latin-1, then mapped."""

    name: str
    spark_name: str
    upper_half: str = ""  # a code page's characters for the bytes 128 to 255

    @property
    def is_utf16(self) -> bool:
        """Whether a line break takes two bytes, so that Spark cannot split the file into lines."""
        return self.spark_name.startswith("UTF-16")

    def map_code_page(self, string: Column) -> Column:
        """Map `string` from Latin-1 to the code page. A Unicode encoding requires no mapping."""
        if not self.upper_half:
            return string
        mapped = F.translate(string, bytes(range(128, 256)).decode("latin-1"), self.upper_half)
        return F.when(F.octet_length(string) == F.length(string), string).otherwise(mapped)


def get_charset(name: str) -> Charset | None:
    """Return how Spark decodes the encoding `name`, or None if it cannot, as for GBK or EBCDIC."""
    if (codec := get_codec_name(name)) in _SPARK_NAME_BY_CODEC:
        return Charset(name, _SPARK_NAME_BY_CODEC[codec])
    try:  # in a multibyte encoding, a lead byte alone decodes to nothing
        characters = [
            codecs.getincrementaldecoder(codec)("replace").decode(bytes([byte])) for byte in range(256)
        ]
    except UnicodeError:
        return None
    if "" in characters or "".join(characters[:128]) != bytes(range(128)).decode():
        return None
    # C1 control characters do not occur in text: they indicate that the file is in another code page.
    upper_half = "".join(
        REPLACEMENT_CHARACTER if "\x80" <= character <= "\x9f" else character
        for character in characters[128:]
    )
    return Charset(name, "ISO-8859-1", upper_half)


def get_codec_name(name: str) -> str:
    """Return Python's canonical name of the text encoding `name`."""
    try:
        "a".encode(name)  # rejects codecs that are not text encodings, such as base64
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise HierarulesError(
            f"The encoding {name!r} is unknown. Try utf-8, windows-1252 or utf-16."
        ) from None


def get_marked_encoding(content: bytes) -> str:
    """Return the encoding that a byte-order mark at the start of `content` declares; UTF-8 without one."""
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def transcode_to_utf8(content: bytes, encoding: str | None, path: str) -> bytes:
    """Convert the file `path` from `encoding`, and drop its byte-order mark. Invalid bytes raise."""
    encoding = encoding or get_marked_encoding(content)
    if not get_codec_name(encoding).startswith("utf") and not content.isascii():
        with suppress(UnicodeDecodeError):
            content.decode()
            raise build_utf8_error(path, encoding)
    try:
        return content.decode(encoding).removeprefix(BYTE_ORDER_MARK).encode()
    except UnicodeError as error:
        raise HierarulesError(f"{path} is not {encoding} text: {error}. {ENCODING_HINT}") from None


def build_utf8_error(path: str, encoding: str) -> HierarulesError:
    return HierarulesError(
        f"{path} is UTF-8 text, so {encoding} would decode it incorrectly. "
        "Omit `encoding` (`taxonomy_encoding` for a taxonomy)."
    )
