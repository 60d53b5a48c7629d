antipode_folder(net USES base protocol PRIVATE Threads::Threads)
