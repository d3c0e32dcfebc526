"""Usage: shift_invert.py A.npy SHIFT [MEM]: the six eigenvalues of A nearest to SHIFT.

SciPy's ARPACK asks for one solve with A - SHIFT I at a time. matfit factors that matrix once, in at
most MEM of memory, and answers each request from the factors. It needs contrib/python."""

import sys

import matfit
import numpy as np
from scipy.sparse.linalg import eigs

if not 3 <= len(sys.argv) <= 4:
    sys.exit(__doc__)
a, shift = np.load(sys.argv[1]).astype(complex), complex(sys.argv[2])
mem = sys.argv[3] if len(sys.argv) > 3 else None
with matfit.factorize(a - shift * np.eye(len(a)), mem=mem) as inverse:
    for value in eigs(a, sigma=shift, OPinv=inverse, return_eigenvectors=False):
        print(value)
