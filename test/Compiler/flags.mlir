// A wrong call has status 2.
// DEFINE: %{status} = sh -c 'inlay-compile "$@" 2>&1; echo status $?' --
// RUN: %{status} -o %t | FileCheck %s -DTEXT='MODEL is required'
// RUN: %{status} %s | FileCheck %s -DTEXT='no output file; add -o OUT.inlay'
// RUN: %{status} %s -o %t --fast | FileCheck %s -DTEXT=--fast
// RUN: %{status} %s -o %t --target pentium | FileCheck %s -DTEXT="'pentium'; the targets are native, x86-64"
// RUN: %{status} %s -o %t --strategy quick | FileCheck %s -DTEXT='{tuned,loops}'
// RUN: %{status} %s --stop-after lunch | FileCheck %s -DTEXT='{import,optimize,prepare'
// RUN: %{status} %s -o %t --dim seq | FileCheck %s -DTEXT=seq
// RUN: %{status} %s -o %t --lora fc | FileCheck %s -DTEXT='requires --lora-rank'
// RUN: %{status} %s -o %t --lora-rank 4 | FileCheck %s -DTEXT='requires --lora'
// RUN: %{status} %s -o %t --lora fc --lora-rank 0 | FileCheck %s -DTEXT=--lora-rank
// CHECK: inlay-compile: error: {{.*}}[[TEXT]]
// CHECK: status 2

// RUN: inlay-compile --help | FileCheck %s --check-prefix=HELP
// HELP: --stop-after
// HELP: Examples:
// RUN: inlay-compile --version | FileCheck %s --check-prefix=VERSION
// VERSION: inlay-compile {{[0-9]+\.[0-9]+\.[0-9]+}}
