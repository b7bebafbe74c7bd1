cmake_minimum_required(VERSION 3.13)
project(fit C)

find_package(torchc 0.1 REQUIRED)

add_executable(fit fit.c)
target_link_libraries(fit PRIVATE torchc::torchc)

add_executable(infer infer.c)
target_link_libraries(infer PRIVATE torchc::lite)

# What a binding generator would read.
configure_file("${TORCHC_API_JSON}" api.json COPYONLY)
