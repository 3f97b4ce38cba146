cmake_minimum_required(VERSION 3.13)
project(user C CXX)
find_package(emberline 0.1 REQUIRED)

function(program name source library)
  add_executable(${name}-shared ${source})
  target_link_libraries(${name}-shared emberline::${library})
  add_executable(${name}-static ${source})
  target_link_libraries(${name}-static emberline::${library}_static)
endfunction()

program(tasks tasks.c emberline)
program(guards guards.cpp emberline)
program(count count.c reader)

find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(racy racy.c)
target_link_libraries(racy OpenMP::OpenMP_C emberline::races)
