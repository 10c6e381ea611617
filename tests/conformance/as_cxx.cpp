// Compiles the chapter named by CHAPTER as C++.
#include CHAPTER
