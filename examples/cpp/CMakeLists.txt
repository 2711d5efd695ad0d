cmake_minimum_required(VERSION 3.16)
project(archive CXX)

find_package(neap 0.1 REQUIRED)
find_package(OpenSSL REQUIRED)

add_executable(archive archive.cpp)
target_link_libraries(archive PRIVATE neap::neap OpenSSL::Crypto)
