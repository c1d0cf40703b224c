deep: a
