// clang-format off
struct ${name} {
  template <class T>
  static KILN_DEVICE T identity() { return T(${identity}); }

  template <class T>
  KILN_DEVICE T operator()(const T a, const T b) const { return T(${combine}); }
};
