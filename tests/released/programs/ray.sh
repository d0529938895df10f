acres eval harvest --policy planner --episodes-per-field 10 --ray local
acres train harvest --seeds 5 --minutes 10 --ray head.example.org:6379
