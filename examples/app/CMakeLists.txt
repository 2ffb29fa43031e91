# Builds classify, with its model inside, and a section for it. docs/building.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(Classify C)
find_package(Inlay REQUIRED)

inlay_add_model(classifier MODEL classifier.onnx EMBED OPTIONS --updatable head_*)
inlay_add_section(tuned MODEL classifier FROM tuned.npz)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE classifier Inlay::runtime)
