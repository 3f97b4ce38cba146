! A module's procedure.
module shop
contains
   subroutine count_coins(total)
      real(8), intent(inout) :: total
      real :: now
      integer :: i
      now = 0
      do while (now < 0.2)
         do i = 1, 1000000
            total = total*0.5d0 + i
         end do
         call cpu_time(now)
      end do
   end subroutine
end module

program main
   use shop
   real(8) :: total = 0
   call count_coins(total)
   print *, total
end program
