# The writer is tested against the runtime's own reader.
file(GLOB reader_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/plan/*.c)
target_sources(unit_plan PRIVATE ${reader_sources} ${PROJECT_SOURCE_DIR}/runtime/failure.c)
target_compile_definitions(unit_plan PRIVATE _GNU_SOURCE)
target_link_libraries(unit_plan PRIVATE tawa_objects)
