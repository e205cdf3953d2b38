! Particles cross a box in eight groups of directions. A cell needs its three upwind neighbours, so
! a wavefront runs over a 2-D grid of ranks, a few planes at a time, in the manner of Sweep3D.
! sweep [NX NY NZ [ITERATIONS]]: the cells of each rank. Only rank 0 reads them.
module transport
  use mpi
  implicit none
  integer, parameter :: dp = kind(1.0d0), angles = 24, planes = 10
  integer :: nx, ny, nz, grid
contains
  ! The planes from `first` on. What enters through a face is replaced by what leaves opposite.
  subroutine sweep_block(first, count, step, source, flux, x_face, y_face, z_face)
    integer, intent(in) :: first, count, step(3)
    real(dp), intent(in) :: source(nx, ny, nz)
    real(dp), intent(inout) :: flux(nx, ny, nz), x_face(angles, ny, planes)
    real(dp), intent(inout) :: y_face(angles, nx, planes), z_face(angles, nx, ny)
    integer :: i, j, k, x, y, z, a
    real(dp) :: mu, eta, centre, total

    do k = 1, count
      z = merge(first + k - 1, nz + 2 - first - k, step(3) > 0)
      do j = 1, ny
        y = merge(j, ny + 1 - j, step(2) > 0)
        do i = 1, nx
          x = merge(i, nx + 1 - i, step(1) > 0)
          total = 0
          do a = 1, angles
            mu = 0.1_dp + 0.8_dp * a / angles
            eta = 1 - mu
            centre = (source(x, y, z) + mu * x_face(a, y, k) + eta * y_face(a, x, k) &
                      + 0.5_dp * z_face(a, x, y)) / (1.5_dp + mu + eta)
            x_face(a, y, k) = 2 * centre - x_face(a, y, k)
            y_face(a, x, k) = 2 * centre - y_face(a, x, k)
            z_face(a, x, y) = 2 * centre - z_face(a, x, y)
            total = total + centre
          end do
          flux(x, y, z) = flux(x, y, z) + total / (8 * angles)
        end do
      end do
    end do
  end subroutine

  subroutine sweep_octant(step, source, flux)
    integer, intent(in) :: step(3)
    real(dp), intent(in) :: source(nx, ny, nz)
    real(dp), intent(inout) :: flux(nx, ny, nz)
    real(dp) :: x_face(angles, ny, planes), y_face(angles, nx, planes), z_face(angles, nx, ny)
    integer :: from(2), to(2), first, count, error

    call mpi_cart_shift(grid, 0, step(1), from(1), to(1), error)
    call mpi_cart_shift(grid, 1, step(2), from(2), to(2), error)
    z_face = 0
    do first = 1, nz, planes
      count = min(planes, nz + 1 - first)
      if (from(1) == mpi_proc_null) x_face = 0
      if (from(2) == mpi_proc_null) y_face = 0
      call mpi_recv(x_face, angles * ny * count, mpi_double_precision, from(1), 1, grid, &
                    mpi_status_ignore, error)
      call mpi_recv(y_face, angles * nx * count, mpi_double_precision, from(2), 2, grid, &
                    mpi_status_ignore, error)
      call sweep_block(first, count, step, source, flux, x_face, y_face, z_face)
      call mpi_send(x_face, angles * ny * count, mpi_double_precision, to(1), 1, grid, error)
      call mpi_send(y_face, angles * nx * count, mpi_double_precision, to(2), 2, grid, error)
    end do
  end subroutine

  subroutine iterate(iterations, source, flux, total)
    integer, intent(in) :: iterations
    real(dp), intent(out) :: source(nx, ny, nz), flux(nx, ny, nz), total
    integer :: iteration, octant, axis, step(3), error

    flux = 0
    do iteration = 1, iterations
      source = 1 + 0.5_dp * flux
      flux = 0
      do octant = 0, 7
        do axis = 1, 3
          step(axis) = merge(1, -1, btest(octant, 3 - axis))
        end do
        call sweep_octant(step, source, flux)
      end do
      total = sum(flux)
      call mpi_allreduce(mpi_in_place, total, 1, mpi_double_precision, mpi_sum, grid, error)
    end do
  end subroutine
end module

program sweep
  use transport
  implicit none
  integer :: input(4) = [16, 16, 40, 4], sides(2) = 0, rank, ranks, i, error
  logical :: periodic(2) = .false.
  character(len=20) :: word
  real(dp), allocatable :: source(:, :, :), flux(:, :, :)
  real(dp) :: total

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  if (rank == 0) then
    do i = 1, min(4, command_argument_count())
      call get_command_argument(i, word)
      read (word, *) input(i)
    end do
    if (any(input < 1)) call mpi_abort(mpi_comm_world, 2, error)
  end if
  call mpi_bcast(input, 4, mpi_integer, 0, mpi_comm_world, error)
  nx = input(1)
  ny = input(2)
  nz = input(3)
  call mpi_dims_create(ranks, 2, sides, error)
  call mpi_cart_create(mpi_comm_world, 2, sides, periodic, .false., grid, error)

  allocate (source(nx, ny, nz), flux(nx, ny, nz))
  call iterate(input(4), source, flux, total)
  if (rank == 0) print '(a, es14.6)', 'total flux', total
  call mpi_finalize(error)
end program
