EXECUTOR_LIBS += -lz -lzstd -lstdc++
