antipode_folder(broker USES base config protocol net storage)
