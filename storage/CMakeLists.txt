antipode_folder(storage USES base protocol)
