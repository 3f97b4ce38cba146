! Each of three ranks passes 80 bytes to the next through each of MPI's Fortran interfaces.
subroutine with_f08(next, previous)
  use mpi_f08
  integer :: next, previous
  double precision :: out(10) = 0, in(10)
  type(MPI_Request) :: request
  call MPI_Irecv(in, 10, MPI_DOUBLE_PRECISION, previous, 0, MPI_COMM_WORLD, request)
  call MPI_Send(out, 10, MPI_DOUBLE_PRECISION, next, 0, MPI_COMM_WORLD)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
end subroutine

program ring
  use mpi
  integer :: rank, error, total
  double precision :: values(10) = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Sendrecv_replace(values, 10, MPI_DOUBLE_PRECISION, mod(rank + 1, 3), 0, &
                            mod(rank + 2, 3), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call with_f08(mod(rank + 1, 3), mod(rank + 2, 3))
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0)', total
  call MPI_Finalize(error)
end program
