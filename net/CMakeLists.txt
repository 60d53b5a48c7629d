antipode_folder(net USES base config protocol PRIVATE Threads::Threads)
