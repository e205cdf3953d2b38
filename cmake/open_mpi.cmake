# Open MPI, whose mpi.h the MPI run-times are built against, and `perfcast cc` gives to programs.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPEN_MPI REQUIRED ompi-c)
find_path(OPEN_MPI_MODULES mpi.mod HINTS ${OPEN_MPI_LIBRARY_DIRS} ${OPEN_MPI_INCLUDE_DIRS}
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/fortran/gfortran-mod-15/openmpi)
