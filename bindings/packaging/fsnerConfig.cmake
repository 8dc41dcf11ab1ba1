# Gives fsner::fsner, the shared library, and fsner::static.
if(NOT TARGET fsner::fsner)
  get_filename_component(_fsner_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(fsner::fsner SHARED IMPORTED)
  set_target_properties(fsner::fsner PROPERTIES
    IMPORTED_LOCATION "${_fsner_prefix}/lib/libfsner.so.1"
    IMPORTED_SONAME libfsner.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_fsner_prefix}/include")
  add_library(fsner::static STATIC IMPORTED)
  set_target_properties(fsner::static PROPERTIES
    IMPORTED_LOCATION "${_fsner_prefix}/lib/libfsner.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_fsner_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
  unset(_fsner_prefix)
endif()
