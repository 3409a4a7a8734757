"""Tell the format of a file from its first bytes."""

import re
from typing import IO

# fmt: off
_SIGNATURES = {
    "Parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{0,260}SPSS PORT FILE",
    "SAS CPORT": rb"\*\*COMPRESSED\*\*", "SAS catalog": rb"\0{12}\xc2\xea\x81\x63",
    "ARFF": rb"(?:\s|%[^\n]*+)*+(?i:@relation)\s", "JSON": rb'[\s\[]*+\{\s*"',
    "XML": rb"<\?xml", "HTML": rb"\s*<(?i:!doctype html|html|table)[ >]", "PDF": rb"%PDF-",
    "Arrow": rb"ARROW1", "Avro": rb"Obj\x01", "ORC": rb"ORC.{0,20}[\0-\x08]",
    "SQLite": rb"SQLite format 3", "DuckDB": rb".{8}DUCK.\0", "HDF5": rb"\x89HDF",
    "R data": rb"RD[XA][23]\n|X\n\0\0", "MATLAB": rb"MATLAB \d\.\d MAT", "NumPy": rb"\x93NUMPY",
    "pickle": rb"\x80[\x02-\x05]", "bzip2": rb"BZh\d1AY", "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd", "7-Zip": rb"7z\xbc\xaf", "tar": rb".{257}ustar[\0 ]",
}
# fmt: on


def find_format(stream: IO[bytes]) -> str:
    """Return the name of a format, read or not, or "text" for any other."""
    stream.seek(0)
    start = stream.read(2**16).removeprefix("\ufeff".encode())
    stream.seek(0)
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start, re.S)), "text")
