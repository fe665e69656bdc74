add_executable(fleet_simulate main.cpp)
target_link_libraries(fleet_simulate PRIVATE op_session)
