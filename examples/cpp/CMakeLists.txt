cmake_minimum_required(VERSION 3.25)
project(ndfold_example LANGUAGES CXX)

find_package(ndfold 0.1 REQUIRED)

add_executable(example example.cpp)
target_link_libraries(example PRIVATE ndfold::ndfold)
