module totals
  implicit none
  real(8) :: forgotten = 0
end module

program sums
  use totals
  implicit none
  real(8), allocatable :: items(:), copy(:)
  real(8) :: total = 0
  integer :: i

  allocate (items(100))
  !$omp parallel do schedule(dynamic) private(copy) reduction(+:total)
  do i = 1, 100
    allocate (copy(10))
    copy = i
    items(i) = copy(3)
    total = total + items(i)
    deallocate (copy)
  end do
  if (total /= 5050) error stop

  !$omp parallel do schedule(dynamic, 10)
  do i = 1, 100
    forgotten = forgotten + items(i) ! races alone, races: print
    if (mod(i, 10) == 0) print *, forgotten ! races: print
  end do
end program
