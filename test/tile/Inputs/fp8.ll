; C = A B of 8-bit floats in the tile IR, where B must be transposed. Tests edit it with sed.
target triple = "nvptx64-nvidia-cuda"

%view = type target("tawa.view", i8, 2)
%a = type target("tawa.shared", i8, 128, 64)
%stored = type target("tawa.shared", i8, 64, 96)
%b = type target("tawa.shared", i8, 96, 64)
%floats = type target("tawa.tile", float, 128, 96)
%bytes = type target("tawa.tile", i8, 128, 96)

define void @gemm(i64 %M, i64 %K, ptr %A, ptr %B, ptr %C) "tawa-kernel"="" {
entry:
  %rows = sdiv i64 %M, 128
  %row = call i64 @tawa.grid(i64 %rows)
  %m = mul i64 %row, 128
  %A.view = call %view @tawa.view(ptr %A, i64 %M, i64 %K, i64 %K, i64 1)
  %B.view = call %view @tawa.view(ptr %B, i64 %K, i64 96, i64 96, i64 1)
  %C.view = call %view @tawa.view(ptr %C, i64 %M, i64 96, i64 96, i64 1)
  %zero = call %floats @tawa.splat(float 0.0)
  br label %loop

loop:
  %k = phi i64 [ 0, %entry ], [ %k.next, %loop ]
  %sum = phi %floats [ %zero, %entry ], [ %sum.next, %loop ]
  %A.tile = call %a @tawa.load.a(%view %A.view, i64 %m, i64 %k)
  %B.stored = call %stored @tawa.load.b(%view %B.view, i64 %k, i64 0)
  %B.tile = call %b @tawa.transpose(%stored %B.stored)
  %sum.next = call %floats @tawa.dot(%a %A.tile, %b %B.tile, %floats %sum, i1 false, i1 true, i32 1, i32 2)
  %k.next = add i64 %k, 64
  %again = icmp slt i64 %k.next, %K
  br i1 %again, label %loop, label %done

done:
  %out = call %bytes @tawa.convert(%floats %sum.next, i32 2)
  call void @tawa.store(%view %C.view, %bytes %out, i64 %m, i64 0)
  ret void
}

declare i64 @tawa.grid(i64)
declare %view @tawa.view(ptr, i64, i64, i64, i64)
declare %a @tawa.load.a(%view, i64, i64)
declare %stored @tawa.load.b(%view, i64, i64)
declare %b @tawa.transpose(%stored)
declare %floats @tawa.splat(float)
declare %floats @tawa.dot(%a, %b, %floats, i1, i1, i32, i32)
declare %bytes @tawa.convert(%floats, i32)
declare void @tawa.store(%view, %bytes, i64, i64)
