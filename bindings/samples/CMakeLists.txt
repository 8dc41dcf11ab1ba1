# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(fsner_samples C CXX)

find_package(fsner REQUIRED)

add_executable(tag tag.c)
target_link_libraries(tag PRIVATE fsner::fsner)

add_executable(tag_static tag.c)
target_link_libraries(tag_static PRIVATE fsner::static)

add_executable(stream stream.cpp)
target_compile_features(stream PRIVATE cxx_std_17)
target_link_libraries(stream PRIVATE fsner::fsner)

add_executable(learn learn.c)
target_link_libraries(learn PRIVATE fsner::fsner)

add_executable(ask ask.c)
target_link_libraries(ask PRIVATE fsner::fsner)

add_executable(poll poll.c)
target_link_libraries(poll PRIVATE fsner::fsner)

add_executable(redact redact.cpp)
target_compile_features(redact PRIVATE cxx_std_17)
target_link_libraries(redact PRIVATE fsner::fsner)
