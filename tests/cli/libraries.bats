#!/usr/bin/env bats
# What the build finds, in systems laid out as RHEL and Spack do, with empty libraries.
load helpers

setup() {
    enter_test_folder
    mkdir -p lib64/openmpi/lib bin
    cc -shared -x c /dev/null -o empty.so
    # A compiler that links against these folders alone.
    # shellcheck disable=SC2016 # a script
    printf '%s\n' '#!/bin/bash' '[ "$1" = -shared ] || exec cc "$@"' \
        "exec ld -nostdlib \$(printf '%s\n' \"\$@\" | grep -v ^-Wl,) -L$PWD/lib64" >bin/linker
    printf '%s\n' '#!/bin/bash' "echo gcc -I$PWD/include -L$PWD/lib64/openmpi/lib -lmpi" >bin/mpicc
    chmod +x bin/*
    libraries lib64 openblas metis colamd yaml jansson xxhash z zstd bz2 lzma
}

libraries() {
    for name in "${@:2}"; do
        cp empty.so "$1/lib$name.so"
    done
}

make_there() {
    MAKEFLAGS='' PKG_CONFIG_LIBDIR=/nonexistent PATH=$PWD/bin:$PATH ARROW_PREFIX='' \
        run make -s -C "$BATS_TEST_DIRNAME/../.." CC="$PWD/bin/linker" BUILD="$PWD/build" NVCC= "$@"
    output=$(tr -s ' ' <<<"$output")
}

@test "on RHEL it takes the threaded OpenBLAS, and each MUMPS from its own folder" {
    libraries lib64 openblasp {s,d,c,z}mumps mumps_common pord mpiseq hdf5
    libraries lib64/openmpi/lib mpi scalapack {s,d,c,z}mumps
    make_there libraries
    expect_output "OpenBLAS -lopenblasp"
    expect_output "MUMPS -lsmumps -ldmumps -lcmumps -lzmumps -lmumps_common -lpord -lmpiseq"
    expect_output "HDF5 -lhdf5"
    expect_output "ScaLAPACK -lscalapack"
    make_there -n "$PWD/build/lib/matfit/mumps-mpi.so"
    expect_output "-lzmumps -L$PWD/lib64/openmpi/lib -lmpi -Wl,-rpath,$PWD/lib64/openmpi/lib"
    rm lib64/openmpi/lib/*mumps.so
    make_there libraries
    expect_output "MUMPS for MPI left out"
}

@test "it says what it leaves out, stops at what it needs, and takes a setting over its search" {
    libraries lib64 {s,d,c,z}mumps # for MPI alone
    make_there check-libraries MPI= OPENBLAS_LIBS=/opt/libmine.so
    expect_status 0
    expect_output "MUMPS left out: no sparse LU"
    expect_output "MPI left out: jobs use one node"
    expect_output "OpenBLAS /opt/libmine.so"
    rm lib64/libmetis.so
    make_there check-libraries
    expect_status 2
    expect_output "METIS MISSING"
}

@test "kernels are built for each generation that the toolkit knows, from Pascal on" {
    printf '%s\n' '#!/bin/bash' 'printf "sm_%s\n" 50 52 60 61 70 72 75 80 86 89 90 100 101 120' >bin/nvcc
    chmod +x bin/nvcc
    unset CUDA_CAPABILITIES
    make_there libraries NVCC=nvcc
    expect_output "nvcc for sm_60 sm_70 sm_80 sm_90 sm_100 sm_120"
}
