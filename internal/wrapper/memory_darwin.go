package wrapper

// memoryDir is on disk, since macOS mounts no file system in memory.
const memoryDir = "/tmp"
