constexpr int factor = 3;
