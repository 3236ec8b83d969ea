package secretexec

const memoryDir = "/dev/shm"
