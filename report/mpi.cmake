target_sources(perfcast_report PRIVATE mpi_fit.cpp mpi_profile.cpp mpi_scaling.cpp)
target_link_libraries(perfcast_report PUBLIC perfcast_mpi)
