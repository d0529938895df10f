acres bench                                   # your machine, by batch size and threads
acres bench harvest --envs 64,1024,4096 --plot speed.png
