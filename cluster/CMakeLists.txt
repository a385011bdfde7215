find_package(Boost 1.74 REQUIRED CONFIG GLOBAL)
find_package(MPI REQUIRED COMPONENTS C)

consilium_library(cluster PUBLIC consilium_base PRIVATE Boost::headers ${CMAKE_DL_LIBS})

consilium_library(cluster_mpi SOURCES mpi/*.cpp PUBLIC consilium_cluster PRIVATE MPI::MPI_C)
target_compile_definitions(consilium_cluster_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(consilium_cluster_mpi PRIVATE -fopenmp-simd)
