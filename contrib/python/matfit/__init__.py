"""LU, QR and regression within a memory cap, through the matfit command.

The work happens in that command's process, so `mem=` holds whatever the size of the matrix.
"""

from ._command import (
    InputError,
    MatfitError,
    MatfitWarning,
    NoFitError,
    Resources,
    SingularError,
    StoppedError,
)
from ._factors import Factors, factorize
from ._fit import Fit, lstsq
from ._run import Result, plan, run, solve
from ._slurm import Job, submit

__all__ = [
    "Factors",
    "Fit",
    "InputError",
    "Job",
    "MatfitError",
    "MatfitWarning",
    "NoFitError",
    "Resources",
    "Result",
    "SingularError",
    "StoppedError",
    "factorize",
    "lstsq",
    "plan",
    "run",
    "solve",
    "submit",
]
