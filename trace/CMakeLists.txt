include(recording.cmake)
