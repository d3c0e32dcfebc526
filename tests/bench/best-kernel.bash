# shellcheck shell=bash
# The peers call the system's OpenBLAS, as matfit does. All get the processor's best kernel.
if grep -qw avx512vl /proc/cpuinfo; then export OPENBLAS_CORETYPE=SkylakeX; fi
