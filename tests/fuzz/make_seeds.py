"""make_seeds.py FOLDER: writes a few valid inputs for each fuzz target, in FOLDER/TARGET."""

import bz2
import gzip
import io
import json
import lzma
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from test_tables import REFUSED, SAME

TESTS = Path(__file__).parent.parent


def saved(save, *values, **options):
    buffer = io.BytesIO()
    save(buffer, *values, **options)
    return buffer.getvalue()


def seeds():
    dense = np.array([[1, 2], [2, 0.5]])
    sparse = scipy.sparse.csr_matrix(dense)
    layouts = [sparse, sparse.tocsc(), sparse.tocoo(), sparse.todia(), sparse.tobsr((2, 1))]
    sidecar = json.loads((TESTS / "fixtures/sidecar-1/rows.libsvm.matfit.json").read_text())
    return {
        "csv": [*SAME.values(), *(text for text, _ in REFUSED.values())]
        + [
            "x,b\n(1+2j),cat\n3i,dog\n",
            *(packer.compress(b"1,2\n") for packer in (gzip, bz2, lzma)),
        ]
        + ['b,x\n"one\ntwo",(1.50-114, 2)\n'],
        "libsvm": [
            "# c\n+1 qid:3 1:.5 4:2 # 9\n-1\n2 3:1e1 2:7\n",
            "1:1\n",
            "ham 0:1\nspam 1:1D0\n",
        ],
        "entries": [
            "2 1 .5\n1.0e0,2,3\n",
            "%%MatrixMarket matrix coordinate pattern general\n1 1 1\n1 1",
        ]
        + [
            saved(scipy.io.mmwrite, matrix * unit, symmetry=symmetry)
            for matrix in (dense, sparse)
            for unit in (1, 1j)
            for symmetry in ("general", "symmetric", "skew-symmetric", "hermitian")
        ],
        "csr": ["0\n2\n3\n~1\n0\n1\n~1\n2\n4\n", "p\n1\n2\n~j\n1\n~v\n1+2j\n"],
        "numpy": [saved(np.save, dense.T.astype(code)) for code in ("f8", ">f2", "i4", "c8", "g")]
        + [saved(np.save, np.array(["a", "\xe9"])), saved(np.save, np.array([b"a", b"bc"]))]
        + [saved(save, dense) for save in (np.savez, np.savez_compressed)]
        + [saved(scipy.sparse.save_npz, matrix, compressed=False) for matrix in layouts]
        + [saved(scipy.sparse.save_npz, sparse * 1j)],
        "matlab": [
            saved(scipy.io.savemat, {"A": matrix * unit, "note": "x"}, do_compression=compressed)
            for matrix in (dense, sparse)
            for unit in (1, 1j)
            for compressed in (False, True)
        ],
        "sidecars": [json.dumps(reading) for reading in sidecar["readings"].values()]
        + [
            json.dumps(
                {"rows": 2, "cols": 3, "nnz": 2, "format": name, "header": False, "sep": " "}
            )
            for name in ("text", "csv", "mm", "libsvm")
        ],
    }


for target, contents in seeds().items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(contents):
        data = content.encode() if isinstance(content, str) else content
        # Text targets take their options from a last byte, and a newline gives the defaults.
        (folder / f"seed-{number}").write_bytes(
            data + (b"" if target in ("numpy", "matlab") else b"\n")
        )
