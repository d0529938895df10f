acres replay drive
