package access

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const authorizationKey = "authorization"

// enter lets a call in before its request is read.
func (g *Guard) enter(ctx context.Context, method string) (context.Context, session, error) {
	s := session{Caller: Caller{Name: anonymous, Role: admin}}
	if !g.open() {
		var err error
		if s, err = g.authenticate(ctx, metadata.ValueFromIncomingContext(ctx, authorizationKey)); err != nil {
			return ctx, s, err
		}
		if err := g.limit.take(s.Name, time.Now()); err != nil {
			return ctx, s, err
		}
		if err := decideByRole(s.Caller, method); err != nil {
			return ctx, s, err
		}
	}
	return context.WithValue(ctx, callerKey{}, s.Caller), s, nil
}

// Interceptors authenticate every call of a server, and must come before those that
// use the caller or the database. Its services must also be registered through Registrar.
func (g *Guard) Interceptors() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(g.interceptUnary), grpc.ChainStreamInterceptor(g.interceptStream)}
}

// interceptUnary is for gRPC's own services. Registrar has let the others' calls in already.
func (g *Guard) interceptUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (_ any, err error) {
	if CallerOf(ctx).Name == "" && rules[info.FullMethod] != anyone {
		if ctx, _, err = g.enter(ctx, info.FullMethod); err != nil {
			return nil, err
		}
	}
	return handler(ctx, req)
}

func (g *Guard) interceptStream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, s, err := g.enter(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	} else if g.open() {
		return handler(impl, enteredStream{stream, ctx})
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() { end(g.outlive(ctx, s, metadata.ValueFromIncomingContext(ctx, authorizationKey))) }()
	err = handler(impl, enteredStream{stream, ctx})
	if ended, ok := status.FromError(context.Cause(ctx)); ok && ended != nil && err != nil {
		return ended.Err()
	}
	return err
}

type enteredStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s enteredStream) Context() context.Context { return s.ctx }

// Registrar has the requests of the services that it registers judged, and their replies
// redacted. Interceptors could not: they see a stream's request before it is decoded, and
// would let a stranger's slow request hold up others.
func (g *Guard) Registrar(next grpc.ServiceRegistrar, find FindJob) grpc.ServiceRegistrar {
	return registrar{g, next, find}
}

type registrar struct {
	guard *Guard
	next  grpc.ServiceRegistrar
	find  FindJob
}

func (r registrar) RegisterService(service *grpc.ServiceDesc, impl any) {
	guarded := *service
	guarded.Methods, guarded.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, desc := range service.Methods {
		guarded.Methods[i].Handler = r.unary("/"+service.ServiceName+"/"+desc.MethodName, desc.Handler)
	}
	for i, desc := range service.Streams {
		method := "/" + service.ServiceName + "/" + desc.StreamName
		guarded.Streams[i].Handler = func(impl any, stream grpc.ServerStream) error {
			return desc.Handler(impl, &judgedStream{stream, call{caller: CallerOf(stream.Context()), method: method, find: r.find}})
		}
	}
	r.next.RegisterService(&guarded, impl)
}

func (r registrar) unary(method string, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(impl any, ctx context.Context, receive func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		ctx, s, err := r.guard.enter(ctx, method)
		if err != nil {
			return nil, err
		} else if s.Role == admin {
			return handler(impl, ctx, receive, intercept)
		}
		c := call{caller: s.Caller, method: method, find: r.find}
		return handler(impl, ctx, receive, func(ctx context.Context, req any, info *grpc.UnaryServerInfo, serve grpc.UnaryHandler) (any, error) {
			return intercept(ctx, req, info, func(ctx context.Context, req any) (any, error) {
				if err := c.judge(ctx, req.(proto.Message)); err != nil {
					return nil, err
				}
				reply, err := serve(ctx, req)
				if err != nil {
					return nil, err
				}
				return c.show(ctx, reply.(proto.Message))
			})
		})
	}
}

type judgedStream struct {
	grpc.ServerStream
	call call
}

func (s *judgedStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	return s.call.judge(s.Context(), req.(proto.Message))
}

func (s *judgedStream) SendMsg(reply any) error {
	shown, err := s.call.show(s.Context(), reply.(proto.Message))
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(shown)
}

// AsSpark makes conn's calls those of the Spark identity.
func (g *Guard) AsSpark(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return bearer{conn, g.sparkToken}
}

// AsAdmin makes conn's calls an admin's, for what the job-queue's own settings ask for.
func (g *Guard) AsAdmin(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return bearer{conn, g.ownToken}
}

// bearer adds a token to unary calls.
type bearer struct {
	grpc.ClientConnInterface
	token string
}

func (b bearer) Invoke(ctx context.Context, method string, req, reply any, options ...grpc.CallOption) error {
	return b.ClientConnInterface.Invoke(metadata.AppendToOutgoingContext(ctx, authorizationKey, "Bearer "+b.token), method, req, reply, options...)
}
