package wrapper

const memoryDir = "/dev/shm"
