; C = A B^T in the tile IR. Tests edit it with sed.
target triple = "nvptx64-nvidia-cuda"

%view = type target("tawa.view", half, 2)
%a = type target("tawa.shared", half, 128, 64)
%b = type target("tawa.shared", half, 256, 64)
%floats = type target("tawa.tile", float, 128, 256)
%halves = type target("tawa.tile", half, 128, 256)

define void @gemm(i64 %M, i64 %N, i64 %K, ptr %A, ptr %B, ptr %C) "tawa-kernel"="" {
entry:
  %rows = sdiv i64 %M, 128
  %columns = sdiv i64 %N, 256
  %row = call i64 @tawa.grid(i64 %rows)
  %column = call i64 @tawa.grid(i64 %columns)
  %m = mul i64 %row, 128
  %n = mul i64 %column, 256
  %A.view = call %view @tawa.view(ptr %A, i64 %M, i64 %K, i64 %K, i64 1)
  %B.view = call %view @tawa.view(ptr %B, i64 %N, i64 %K, i64 %K, i64 1)
  %C.view = call %view @tawa.view(ptr %C, i64 %M, i64 %N, i64 %N, i64 1)
  %zero = call %floats @tawa.splat(float 0.0)
  br label %loop

loop:
  %k = phi i64 [ 0, %entry ], [ %k.next, %loop ]
  %sum = phi %floats [ %zero, %entry ], [ %sum.next, %loop ]
  %k.load = add i64 %k, 0
  %A.tile = call %a @tawa.load.a(%view %A.view, i64 %m, i64 %k.load)
  %B.tile = call %b @tawa.load.b(%view %B.view, i64 %n, i64 %k.load)
  %sum.next = call %floats @tawa.dot(%a %A.tile, %b %B.tile, %floats %sum, i1 false, i1 true)
  %k.next = add i64 %k, 64
  %again = icmp slt i64 %k.next, %K
  br i1 %again, label %loop, label %done

done:
  %n.store = add i64 %n, 0
  %out = call %halves @tawa.convert(%floats %sum.next)
  call void @tawa.store(%view %C.view, %halves %out, i64 %m, i64 %n.store)
  ret void
}

declare i64 @tawa.grid(i64)
declare %view @tawa.view(ptr, i64, i64, i64, i64)
declare %a @tawa.load.a(%view, i64, i64)
declare %b @tawa.load.b(%view, i64, i64)
declare %floats @tawa.splat(float)
declare %floats @tawa.dot(%a, %b, %floats, i1, i1)
declare %halves @tawa.convert(%floats)
declare void @tawa.store(%view, %halves, i64, i64)
