#pragma once

// The constants of Note [Special functions]. tools/fit_erfc.py prints those in hexadecimal.

namespace ndfold {

struct WideConstant {
  double high;
  double low = 0;
};

inline constexpr WideConstant kLnOfTwo{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
inline constexpr WideConstant kHalfRootOfTwo{0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55};
inline constexpr WideConstant kErfSlope{0x1.20dd750429b6dp+0, 0x1.1ae3a914fed80p-56};
inline constexpr WideConstant kGeluLinear{0x1.9884533d43651p+0, -0x1.cbc0d30ebfd15p-54};
inline constexpr WideConstant kGeluCubic{0x1.2444f2a4d8b4bp-4, -0x1.6c843a29d1c70p-61};

// By the type of the result. Polynomials have their highest power first.
// - exp(r) is (E + O) / (E - O), where E is kExpEven at r^2 and O is r times kExpOdd at r^2. This
// is
//   Pade's approximant.
// - exp(x^2) erfc(x) is kErfcTop over kErfcBottom.
// - Each function has its limit's value from its end on.
template <class T>
struct SpecialTables;

template <>
struct SpecialTables<float> {
  static constexpr double kExpEnd = 120;
  static constexpr double kErfcEnd = 10.5;
  static constexpr double kGeluEnd = 14.8;
  static constexpr double kGeluTanhEnd = 11.5;
  static constexpr int kErfTerms = 7;

  // Within 2^-27.2 for |r| <= 0.347.
  static constexpr WideConstant kExpEven[] = {{12}, {120}};
  static constexpr WideConstant kExpOdd[] = {{1}, {60}};

  // Within 2^-27.3 on [0, 10.5].
  static constexpr WideConstant kErfcTop[] = {{0x1.20de4493f7efbp-1},
                                              {0x1.f711c60e05700p+1},
                                              {0x1.9070fd662e030p+3},
                                              {0x1.523b2c5519922p+4},
                                              {0x1.1065fbc42f713p+4}};
  static constexpr WideConstant kErfcBottom[] = {{0x1.0000000000000p+0}, {0x1.bddc585fd0b36p+2},
                                                 {0x1.6ac50e2899591p+4}, {0x1.48268c362cb91p+5},
                                                 {0x1.42cccb7f004cfp+5}, {0x1.1065fba8d89e9p+4}};
};

template <>
struct SpecialTables<double> {
  static constexpr double kExpEnd = 780;
  static constexpr double kErfcEnd = 28;
  static constexpr double kGeluEnd = 39.5;
  static constexpr double kGeluTanhEnd = 22;
  static constexpr int kErfTerms = 13;

  // Within 2^-62 for |r| <= 0.347.
  static constexpr WideConstant kExpEven[] = {{1}, {840}, {75600}, {665280}};
  static constexpr WideConstant kExpOdd[] = {{42}, {10080}, {332640}};

  // Within 2^-59.8 on [0, 28].
  static constexpr WideConstant kErfcTop[] = {{0x1.20dd750429faap-1, 0x1.86e57e6810134p-57},
                                              {0x1.8ce91adc281a3p+3, 0x1.b8781b8917979p-52},
                                              {0x1.0bc92e2cbd73fp+7, -0x1.43086ae396a8cp-47},
                                              {0x1.cd89817648590p+9, 0x1.5ba3ed2c06c23p-49},
                                              {0x1.1750a9b3145b9p+12, 0x1.66a201bca2f4fp-43},
                                              {0x1.ee3ea25529323p+13, -0x1.8ffc66ad6e03bp-42},
                                              {0x1.434c49e2b0db4p+15, 0x1.6cb5b677d35c0p-39},
                                              {0x1.352f14099d26fp+16, 0x1.a8f608b531fa5p-39},
                                              {0x1.9f99b486b8acdp+16, 0x1.3e34120f847d3p-39},
                                              {0x1.65d7dcfb628e9p+16, -0x1.67d0985f7b8abp-41},
                                              {0x1.3177c18a970f9p+15, -0x1.6d33155aac683p-39}};
  static constexpr WideConstant kErfcBottom[] = {{0x1.0000000000000p+0, 0x0.0p+0},
                                                 {0x1.5fc0b982dc3c2p+4, -0x1.7165e965082a4p-51},
                                                 {0x1.dba35939c230ep+7, 0x1.434cd0dce8328p-48},
                                                 {0x1.9bc652e2653efp+10, 0x1.832844364d878p-44},
                                                 {0x1.f675447150fc6p+12, 0x1.01518eb41a05ep-42},
                                                 {0x1.c29f8de39644ap+14, -0x1.5654ba7a1c6fdp-41},
                                                 {0x1.2d871d63c172ep+16, -0x1.5565a8ac57709p-38},
                                                 {0x1.2bd6bf83c4b76p+17, -0x1.2b239469dbf09p-38},
                                                 {0x1.b0c78d1a94c68p+17, 0x1.9a4f95f6b98bfp-37},
                                                 {0x1.ae8edf082a7dfp+17, 0x1.ba62091d1e37bp-40},
                                                 {0x1.0917aced5db33p+17, 0x1.9825097316737p-38},
                                                 {0x1.3177c18a970f9p+15, -0x1.7247889f47dfcp-39}};
};

}  // namespace ndfold
