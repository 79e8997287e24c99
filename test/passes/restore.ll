; LLVM's passes leave undefined tiles, and selects of tiles. Ours get a splat, and a branch.
; RUN: %tawa_opt -passes=tawa-verify -S %s | FileCheck %s
; CHECK:      [[UNDEFINED:%[0-9]+]] = call {{.*}}@tawa.splat{{.*}}(float poison)
; CHECK-NEXT: br i1 %flag
; CHECK:      phi {{.*}} [ [[UNDEFINED]], %entry ], [ %ones, %then ]

define void @choose(i1 %flag) "tawa-kernel" {
entry:
  %ones = call target("tawa.tile", float, 64, 16) @tawa.splat(float 1.0)
  %tile = select i1 %flag, target("tawa.tile", float, 64, 16) %ones, target("tawa.tile", float, 64, 16) poison
  ret void
}

; They also join the roles' returns, in front of which the consumers are to wait for their stores.
; CHECK-LABEL: define void @joined
; CHECK-COUNT-2: ret void
define void @joined() "tawa-kernel" {
  %is_producer = call i1 @tawa.is_producer()
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @tawa.producer()
  br label %end
consumer:
  call void @tawa.consumer()
  br label %end
end:
  ret void
}

declare i1 @tawa.is_producer()
declare void @tawa.producer()
declare void @tawa.consumer()
declare target("tawa.tile", float, 64, 16) @tawa.splat(float)

!tawa.passes = !{!0}
!0 = !{!"version 1"}
