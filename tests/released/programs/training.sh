acres train harvest --minutes 2
acres train scout --world my-farm --seed 1 --out runs/mine
acres train scout --out runs/mine --resume --minutes 20
acres train harvest --world my-farm --start-from pretrained --minutes 1
