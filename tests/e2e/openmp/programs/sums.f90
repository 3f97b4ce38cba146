program sums
  use omp_lib
  implicit none
  integer :: i, total, parts(10)
  integer(omp_lock_kind) :: lock

  total = 0
  call omp_init_lock(lock)
  !$omp parallel
  !$omp do schedule(dynamic, 10)
  do i = 1, 100
    call omp_set_lock(lock)
    total = total + i
    call omp_unset_lock(lock)
  end do
  !$omp single
  do i = 1, 10
    !$omp task firstprivate(i)
    parts(i) = i
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
  print '(i0)', total + sum(parts)
end program sums
