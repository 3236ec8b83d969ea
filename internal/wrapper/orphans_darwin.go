package wrapper

// adoptOrphans cannot be done here. The local cluster gives a task's orphans their grace itself.
func adoptOrphans() {}
