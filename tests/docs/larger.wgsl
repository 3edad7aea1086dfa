fn combine(a: T, b: T) -> T { return max(a, b); }
