cmake_minimum_required(VERSION 4.4)
project(archive CXX)

find_package(neap 0.1 REQUIRED)
find_package(OpenSSL REQUIRED)

add_executable(archive archive.cpp)
target_link_libraries(archive PRIVATE neap::neap OpenSSL::Crypto)
